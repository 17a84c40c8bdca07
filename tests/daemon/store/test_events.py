import json
from concurrent.futures import ThreadPoolExecutor

import redis

from tests.daemons import Daemon
from tests.servers import redis_server, wait_until


def register(client, number):
    return client.register_change(
        repository="shop", sha=f"{number:040x}", what=f"Change {number}", files=["a.py"]
    )


def test_a_subscriber_hears_what_the_feed_holds(dsn, tmp_path):
    with (
        redis_server() as server,
        Daemon(dsn, tmp_path, redis=server.url) as daemon,
        daemon.client("shop") as cortex,
        redis.Redis.from_url(server.url) as connection,
        connection.pubsub(ignore_subscribe_messages=True) as subscriber,
    ):
        subscriber.subscribe("cortex:shop:changes")
        wait_until(lambda: connection.pubsub_channels())
        cortex.write("knowledge", title="Not a change")
        change = register(cortex, 1)
        register(cortex, 1)
        event = json.loads(wait_until(subscriber.get_message)["data"])
        assert set(event) == {"seq", "project", "id", "sha", "branch", "what", "files", "at"}
        assert (event["id"], event["sha"], event["files"]) == (change.id, change.sha, ["a.py"])
        assert daemon.http.get("/v1/projects/shop/events?after=0").json()["events"] == [event]
        assert list(cortex.events(after=event["seq"])) == []


def test_redis_trouble_fails_no_write_and_the_outbox_drains_afterwards(dsn, tmp_path):
    def write_fifty(writer):
        with daemon.client("shop") as client:
            for number in range(50):
                register(client, 50 * writer + number)

    with redis_server() as server, Daemon(dsn, tmp_path, redis=server.url) as daemon:
        server.stop()
        with ThreadPoolExecutor(8) as pool, daemon.client("shop") as cortex:
            list(pool.map(write_fifty, range(8)))
            events = list(cortex.events())
            assert len({event.sha for event in events}) == 400
            assert [event.seq for event in events] == sorted({event.seq for event in events})
            wait_until(lambda: "publish" in cortex.status().failing)
            server.start()
            register(cortex, 400)
            wait_until(lambda: not daemon.sql("SELECT 1 FROM jobs WHERE kind = 'publish'"))
        with redis.Redis.from_url(server.url) as connection:
            assert connection.info("commandstats")["cmdstat_publish"]["calls"] == 401
