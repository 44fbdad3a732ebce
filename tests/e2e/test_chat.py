"""The chat that `weft run` holds on a terminal."""

from support.terminal import Terminal

CTRL_C, CTRL_D, BACKSPACE = "\x03", "\x04", "\x7f"


def _letters(text):
    """A terminal rewrites line ends and control characters."""
    return "".join(filter(str.isalpha, text))


def _await_prompt(terminal):
    return terminal.read_until(lambda text: text.endswith("> "), quiet_seconds=0.5)


def test_an_edited_line_gets_its_reply(weft, llama):
    expected = weft.greedy(llama.gguf, "Hello", 12)["text"]
    with Terminal(
        weft.command("run", llama.gguf, "--temperature", 0, "--max-tokens", 12), weft.environment
    ) as terminal:
        _await_prompt(terminal)
        terminal.type(f"Help{BACKSPACE}lo\n")
        terminal.read_until(lambda text: _letters(expected) in _letters(text))


def test_ctrl_c_stops_the_reply_and_the_chat_goes_on(weft, llama):
    endless = weft.command("run", llama.gguf, "--temperature", 0, "--max-tokens", 100_000, "--context", 131_072)
    with Terminal(endless, weft.environment) as terminal:
        _await_prompt(terminal)
        for message in ("Hello", "Go on"):
            terminal.type(message + "\n")
            terminal.read_until(lambda text: len(_letters(text)) > 100)
            terminal.type(CTRL_C)
            assert len(_await_prompt(terminal)) < 50_000
        terminal.type(CTRL_D)
        assert terminal.process.wait(30) == 0
