from cortex_memory.integrations.transcripts.checkpoint import checkpoint
from tests.transcripts import ClaudeLog, open_log, opencode_database


def test_open_work_follows_tasks_that_are_created_and_updated_one_by_one(tmp_path):
    log = ClaudeLog(tmp_path / "log.jsonl", tmp_path)
    log.add("user", "Make payments retry")
    for number, subject in enumerate(["Retry charges", "Retry refunds", "Write docs"], 1):
        log.call("TaskCreate", f"Task #{number} created successfully: {subject}", subject=subject)
    log.call("TaskUpdate", taskId="1", status="completed")
    log.call("TaskUpdate", taskId="2", status="in_progress")
    log.call("TaskUpdate", taskId="3", owner="me")
    assert checkpoint(open_log(log.path), [tmp_path], True)["body"] == "Open work: Retry refunds; Write docs"


def test_opencode_s_list_of_things_to_do_is_open_work(tmp_path):
    found = checkpoint(open_log(opencode_database(tmp_path, tmp_path)), [tmp_path], only_work=True)
    assert (found["paths"], found["body"].splitlines()[0]) == (["src/pay.py"], "Open work: Retry refunds")
