from cortex_memory.integrations.transcripts.checkpoint import checkpoint
from tests.transcripts import ClaudeLog


def test_open_work_follows_tasks_that_are_created_and_updated_one_by_one(tmp_path):
    log = ClaudeLog(tmp_path / "log.jsonl", tmp_path)
    log.add("user", "Make payments retry")
    for number, subject in enumerate(["Retry charges", "Retry refunds", "Write docs"], 1):
        log.call("TaskCreate", f"Task #{number} created successfully: {subject}", subject=subject)
    log.call("TaskUpdate", taskId="1", status="completed")
    log.call("TaskUpdate", taskId="2", status="in_progress")
    log.call("TaskUpdate", taskId="3", owner="me")
    assert checkpoint(log.path, tmp_path, only_work=True)["body"] == "Open work: Retry refunds; Write docs"
