from importlib.metadata import version

from noisygraph.cli.output import print_table


def test_no_part_of_a_table_steers_the_terminal(capsys):
    text = "a\x1b[2J[bold]b"
    print_table([text, "Count"], [[text, 1234]], title=text)
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and printed.count("a [2J[bold]b") == 3 and "1,234" in printed


def test_the_version(cli):
    assert cli("--version").out == f"noisygraph {version('noisygraph')}\n"
