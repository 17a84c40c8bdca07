from cortex_memory.cli.main import main

main()
