"""This module spots errors that look like the engine's own bug rather than a missing feature."""

import re
from collections.abc import Sequence

# Each names a failure of the runtime itself. "Exception" or "panic" alone would not do: engines
# wrap ordinary errors in those.
_SIGNATURES = re.compile(
    "|".join(
        (
            # JVM
            r"\b(?:NullPointer|ClassCast|(?:Array|String)?IndexOutOfBounds|NegativeArraySize"
            r"|ConcurrentModification|NoSuchElement|ArrayStore)Exception\b",
            r"\b(?:StackOverflow|OutOfMemory|Assertion|NoClassDefFound|NoSuchMethod)Error\b",
            # Rust
            r"\bpanicked\b",
            r"called `(?:Option|Result)::unwrap\(\)`",
            r"index out of bounds: the len is",
            r"entered unreachable code",
            r"attempt to \w+ with overflow",
            # Go
            r"\bpanic: ",
            r"nil pointer dereference",
            r"runtime error: (?:index|slice bounds) out of range",
            r"interface conversion: ",
            # Python
            r"Traceback \(most recent call last\)",
            r"\b(?:Attribute|Key|Index|Type|Name|UnboundLocal|Recursion)Error\b",
            r"object has no attribute",
            r"object is not (?:subscriptable|iterable|callable)",
            r"\b(?:string|list|tuple) index out of range",
            r"expected \w+ instance, \w+ found",
            r"unsupported operand type\(s\)",
            # C and C++
            r"\bTRAP: ",
            r"\b[Aa]ssertion (?:fail(?:ed|ure))",
            r"\bAssertion [`'\"].{0,300}? failed",
            r"Segmentation fault",
            r"\bstd::(?:bad_alloc|bad_cast|out_of_range|logic_error)\b",
            r"\bINTERNAL Error\b",
            # WebAssembly
            r"memory access out of bounds",
            r"RuntimeError: (?:unreachable|Aborted)",
            r"\bwasm trap\b",
            r"null function or function signature mismatch",
        )
    )
)
_PROTOCOL_VIOLATION = "08P01"


def internal_signature(
    error: str, sqlstate: str | None, innocent: Sequence[str], patterns: Sequence[str]
) -> str | None:
    """Return the text that marks an unexpected error as internal, if any does.

    `innocent` holds texts that an error may only be quoting: its SQL and the expected output.
    """
    for pattern in (*map(re.compile, patterns), _SIGNATURES):
        for match in pattern.finditer(error):
            if not any(match[0] in text for text in innocent):
                return match[0].strip(" :")
    if sqlstate and (sqlstate.startswith("XX") or sqlstate == _PROTOCOL_VIOLATION):
        summary = error.partition("\n")[0].partition(":  ")[2]
        return f"{sqlstate} {re.sub(r'[0-9]+', 'N', summary)}"[:120]
    return None
