"""What DSH calls us, and the file in which users configure us."""

BUNDLE = "dsh-subagent-templates"
ROW = "subagent-templates"
PATCH_FILE = "cordis.patch.yml"
