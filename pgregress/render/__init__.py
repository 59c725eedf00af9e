"""One module per output: terminal, JUnit, TAP, Markdown, HTML, GitHub."""
