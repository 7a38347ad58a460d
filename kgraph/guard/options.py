"""A program's arguments as options and operands, without knowing every option that it has."""


class Options:
    """`valued` names the options that take a value, such as "-u --user".

    With `leading`, options end at the first operand, as they do for a program that runs another.
    """

    def __init__(self, arguments: list[str], valued: str = "", *, leading: bool = False) -> None:
        self.given: dict[str, str] = {}
        self.operands: list[str] = []
        takes_value, rest = valued.split(), iter(arguments)
        for argument in rest:
            if argument == "--":
                self.operands.extend(rest)
            elif argument.startswith("--"):
                name, equals, value = argument.partition("=")
                self.given[name] = next(rest, "") if name in takes_value and not equals else value
            elif argument.startswith("-"):
                for place, letter in enumerate(argument[1:], 2):
                    if f"-{letter}" in takes_value:
                        self.given[f"-{letter}"] = argument[place:] or next(rest, "")
                        break
                    self.given[f"-{letter}"] = ""
            else:
                self.operands.extend([argument, *rest] if leading else [argument])

    def value(self, names: str) -> str | None:
        """The value of the first of these options that was given."""
        return next((self.given[name] for name in names.split() if name in self.given), None)

    def has(self, names: str) -> bool:
        """Whether one of these options was given. A long one may be cut short, as GNU tools allow."""
        return any(
            given == name or (len(given) > 3 and name.startswith(given))
            for name in names.split()
            for given in self.given
        )
