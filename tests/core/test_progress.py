from optml.core.progress import progress


def test_a_bar_counts_and_keeps_its_caption_as_text(capsys):
    with progress(counting="rows", total=9, shown=True, keep=True) as bar:
        bar.update("[red]x[/red]", done=2)
        bar.advance()
    printed = capsys.readouterr()
    assert not printed.out and "3/3" in printed.err and "[red]x[/red]" in printed.err


def test_nothing_is_shown_without_a_terminal(capsys):
    with progress("Reading") as spinner:
        spinner.update("Still reading")
        spinner.advance()
    assert not spinner.is_shown and capsys.readouterr() == ("", "")
