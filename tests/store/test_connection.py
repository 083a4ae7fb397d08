from contextlib import closing

from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.transaction import atomically


async def test_a_durable_commit_asks_the_drive_to_empty_its_cache(tmp_path):
    (await Store.open(tmp_path)).close()  # these settings are not kept in the file
    with closing(await Store.open(tmp_path)) as store:
        async with atomically(store.sql):
            settings = ("synchronous", "fullfsync", "checkpoint_fullfsync")
            assert [store.sql.value(f"PRAGMA {name}") for name in settings] == [2, 1, 1]
