from cortex_memory.cli import service


def command() -> None:
    """Stop the service and remove it. The store stays."""
    manager = service.manager()
    if not manager.path.exists():
        print("No service is installed.")
        return
    try:
        service.run(manager.unload)
    finally:
        manager.path.unlink()
        print(f"Removed {manager.path}")
