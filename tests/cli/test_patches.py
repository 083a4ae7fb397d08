import pytest

from dsh_subagent_templates.core.errors import ConfigError
from dsh_subagent_templates.profile.layout import Profile
from dsh_subagent_templates.profile.patches import read_row

PATCH = """\
# mine
- id: other
  config: {root: !!js dshHomePath('x')}
- id: subagent-templates
  config:
    maxDepth: 2
    templates:
      - id: a
        name: 2026-01-01
        description: no
        inheritRoute: true
"""


@pytest.fixture
def row_of(tmp_path):
    profile = Profile(tmp_path)
    profile.folder.mkdir(parents=True)

    def read(text, home_patch=None):
        profile.patch_file.write_bytes(text if isinstance(text, bytes) else text.encode())
        if home_patch:
            (tmp_path / "cordis.patch.yml").write_text(home_patch)
        return read_row(profile)

    return read


def test_no_patch_means_the_defaults(tmp_path):
    row = read_row(Profile(tmp_path))
    assert row.file is None and row.parse().templates is None


@pytest.mark.parametrize("saved", [PATCH, "\ufeff" + PATCH.replace("\n", "\r\n"), f"---\n{PATCH}\n\n"])
def test_a_patch_reads_as_dsh_reads_it_however_it_was_saved(row_of, saved):
    config = row_of(saved).parse()
    assert (config.max_depth, config.templates[0].name, config.templates[0].description) == (2, "2026-01-01", "no")


def test_the_home_patch_replaces_the_whole_config(row_of, tmp_path):
    row = row_of(PATCH, "- id: subagent-templates\n  config: {whenFull: refuse}\n  disabled: true")
    assert (row.raw, row.file, row.disabled) == ({"whenFull": "refuse"}, tmp_path / "cordis.patch.yml", True)


def test_each_problem_has_its_line(row_of):
    with pytest.raises(ConfigError) as caught:
        row_of(PATCH.replace("maxDepth", "maxDeep").replace("description", "summary")).parse()
    lines = {problem.key: problem.line for problem in caught.value.problems}
    assert lines == {"maxDeep": 6, "templates[0].description": 8, "templates[0].summary": 10}


def test_an_expression_is_not_a_mistake_but_a_misspelt_key_beside_it_is(row_of):
    patch = PATCH.replace("2\n", "!!js 1 + 1\n").replace("no\n", "!!js process.env.D\n")
    assert row_of(patch).parse().templates[0].description == "process.env.D"
    with pytest.raises(ConfigError, match="did you mean `maxDepth`"):
        row_of(patch.replace("maxDepth", "maxDeep")).parse()


def test_an_entry_that_dsh_skips_is_reported(row_of):
    row = row_of(PATCH.replace("  config:\n", "  name: subagent-templates\n  config:\n"))
    assert row.raw is None and [problem.line for problem in row.problems] == [4]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PATCH.replace("    maxDepth", "\tmaxDepth"), r"yml:6: is not valid YAML"),
        (PATCH + "        id: b\n", r"yml:12: is not valid YAML: found duplicate key"),
        ("[]\n" + PATCH, r"yml:1: .*remove the `\[\]`"),
        ("templates: []", "must be a list of rows"),
        ("# nothing", r"`\[\]` for none"),
        (PATCH.encode("utf-16"), "not UTF-8"),
        (PATCH.replace(": no", ": !!int x"), "put it in quotes"),
        (PATCH.replace(": no", ": !!bool x"), "put it in quotes"),
        (PATCH.replace(": no", ": &a [*a]"), "alias inside its own anchor"),
    ],
)
def test_a_file_that_dsh_would_refuse_names_the_cause(row_of, text, expected):
    with pytest.raises(ConfigError, match=expected):
        row_of(text)


def test_a_row_with_a_mistyped_id_or_its_settings_outside_config_is_reported(row_of):
    (mistyped,) = row_of(PATCH.replace("id: subagent-templates", "id: dsh-subagent-templates")).problems
    (outside,) = row_of("- id: subagent-templates\n  templates: []").problems
    assert "`id: subagent-templates`" in mistyped.message and "under `config`" in outside.message


def test_a_no_break_space_anywhere_changes_nothing_or_is_named(row_of):
    clean = PATCH[PATCH.index("- id: subagent-templates") :] + "        sandbox: read-only\n"
    expected, named = row_of(clean).parse(), 0
    for at in (at for at, character in enumerate(clean) if character.isspace()):
        text = f"{clean[:at]}\xa0{clean[at:].removeprefix(' ')}"
        try:
            config = row_of(text).parse()
        except ConfigError as error:
            assert "no-break" in str(error), text
            named += 1
        else:
            assert config == expected, text
    assert named > 40
