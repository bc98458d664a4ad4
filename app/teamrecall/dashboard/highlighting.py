"""Colours a block of code with Pygments."""

from functools import cache

from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

# Not all that Pygments knows, since some of its rarer lexers take minutes over an unlucky text.
_LANGUAGES = {
    *("bash", "sh", "shell", "zsh", "console", "powershell", "python", "py", "ruby", "rb", "php", "go", "rust"),
    *("javascript", "js", "jsx", "typescript", "ts", "tsx", "java", "kotlin", "scala", "swift", "c", "cpp", "csharp"),
    *("json", "yaml", "yml", "toml", "ini", "sql", "postgresql", "mysql", "html", "xml", "css", "diff", "graphql"),
    *("dockerfile", "docker", "make", "makefile", "nginx", "hcl", "terraform", "proto", "protobuf"),
}
_LONGEST_LINE = 400  # characters
_FORMATTER = HtmlFormatter(nowrap=True)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name("yaml" if language == "yml" else language, stripnl=False)


def highlighted(code: str, language: str) -> str | None:
    """As HTML. None where it is to stay plain."""
    if language.lower() not in _LANGUAGES or max(map(len, code.split("\n"))) > _LONGEST_LINE:
        return None
    return highlight(code, _lexer(language.lower()), _FORMATTER)
