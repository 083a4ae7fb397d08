"""Private Git checkouts for children, and the check of their work.

A checkout is a repository of its own that borrows its history. We never run Git *in* it, since the child can edit
its configuration. Each has a shadow repository instead, out of the child's reach, through which we look at both
the child's files and its parent's.

Nothing is deleted before `Checkouts.prune`. Each merge records the trees before and after it in the shadow, and a
removed checkout is moved to the attic with its shadow, so either can be undone. Only `exporting` makes commits for the
user's repository.
"""

from .branches import Branch
from .checkout import Checkout
from .counting import changed_since_seen
from .disk import delete_tree
from .git import CheckoutError, require_git
from .home import Checkouts
from .installed_copies import installed_copies
from .origin import existing_branches
from .proposals import Proposal
from .set_ups import SetUps, Site
from .specimens import Specimen, Unchecked
from .verify import Verdict, verify

__all__ = [
    "Branch",
    "Checkout",
    "CheckoutError",
    "Checkouts",
    "Proposal",
    "SetUps",
    "Site",
    "Specimen",
    "Unchecked",
    "Verdict",
    "changed_since_seen",
    "delete_tree",
    "existing_branches",
    "installed_copies",
    "require_git",
    "verify",
]
