"""Plays the user at the review list, who merges, undoes and discards, and saves files meanwhile."""

import os
from collections import Counter
from contextlib import contextmanager, suppress
from http.client import HTTPException

from tests.audit.files import Handling
from tests.soak.coders import SHARED, read_files
from tests.soak.load import is_idle
from tests.soak.moments import now
from tests.support import ApiError

BY_REVIEW = ("merge", "undo", "rewrite")
"""The phases that a review can begin."""
_RECENT, _REVIEWS = 10, 4


class Reviewer:
    def __init__(self, host, load):
        self.saves, self.handlings, self.refused = [], [], []
        self._host, self._load, self._random = host, load, load.random
        self._vouched = load.coders.checks.vouched

    def keep_reviewing(self):
        """Looks at one child for each kill, and at a few more if that kill waits for a review."""
        cues, reviews = self._load.cues, Counter()
        while not self._load.calm.wait(0.1):
            wanted = cues.wanted if cues.wanted in BY_REVIEW else None
            if reviews[cues.rounds] < (_REVIEWS if wanted else 1):
                reviews[cues.rounds] += 1
                with suppress(OSError, HTTPException, ApiError):
                    self._review(wanted)
            elif wanted:
                cues.begin(wanted)  # there is nothing to review, so the kill need not wait

    def _review(self, wanted):
        merged = [it.session for it in self.handlings if it.sure and it.kind == "merge"]
        recent = (merged if wanted in ("undo", "rewrite") and merged else [*self._load.coders.roots])[-_RECENT:]
        self._random.shuffle(recent)
        session, roll = next((it for it in recent if is_idle(self._host, it)), None), self._random.random()
        if session is None:
            return
        if roll < 0.25:
            self.save(self._random.choice([SHARED, self._random.choice([*self._host.workspace.glob("*.txt")]).name]))
        shown = self.show(session)
        if shown["waits"] and roll > (0.5 if shown["check"] in ("failed", "edited") else 0.92):
            self.discard(session, shown)
        elif shown["waits"]:
            self.merge(session, shown)
        elif shown["done"] and (wanted in ("undo", "rewrite") or roll < 0.4):
            self.undo(session, shown)

    def save(self, name=SHARED):
        """Adds a line, and makes the file if a merge has it out of the way."""
        line, path = f"saved {next(self._load.numbers)}", self._host.workspace / name
        with path.open("ab", buffering=0) as file:
            file.write(f"{line}\n".encode())
            # Nothing can keep a write to a file that was replaced after it was opened.
            is_in_place = False
            with suppress(FileNotFoundError):
                is_in_place = os.path.samestat(os.fstat(file.fileno()), path.stat())
        self.saves.append((name, line, is_in_place))

    def show(self, session):
        return self._ask("changes", child=session)

    def merge(self, session, shown):
        files = read_files(root := self._load.coders.roots[session])
        with self._handling("merge", session) as handling:
            asks = self._ask("merge", child=session, snapshot=shown["snapshot"])["asks"]
        if asks:
            self.refused.append((handling, asks))
            return
        done = self.show(session)["done"]  # the answer does not tell a merge from a conflict
        handling.sure = bool(done and done["undo"]["kind"] == "merge" and done["undo"]["at"] >= handling.began)
        # The merge took only the snapshot that was shown, so these were its files, unless a later attempt has them.
        if handling.sure and shown["check"] == "passed" and root.is_dir():
            self._vouched.append((f"the files that the panel showed for {session}", files))

    def undo(self, session, shown):
        action = shown["done"]["undo"]
        with self._handling(f"undo {action['kind']}", session) as handling:
            self._ask("undo", child=session, id=action["id"])
            handling.sure = True

    def discard(self, session, shown):
        with self._handling("discard", session) as handling:
            self._ask("discard", child=session, snapshot=shown["snapshot"])
            handling.sure = True

    def vouch(self):
        """Only work that has passed is merged, so the user's files pass at all times."""
        self._vouched.append((f"the user's files at {now():.0f}", read_files(self._host.workspace)))

    @contextmanager
    def _handling(self, kind, session):
        self.handlings.append(handling := Handling(kind, session, now()))
        self._load.cues.begin(kind.split()[0])
        try:
            yield handling
            handling.ended = now()
        except ApiError as refusal:
            handling.ended = now()
            self.refused.append((handling, refusal.error["message"]))
            raise
        except (OSError, HTTPException):
            handling.ended = now() + 10_000  # Python can outlive DSH for a moment
            raise
        finally:
            self.vouch()

    def _ask(self, action, **request):
        return self._host.api("subagentTemplates/call", {"request": {"action": action, **request}})
