"""Reads a pickle as data. Nothing that it names is imported or called: `a.B(1)` becomes `Thing("a.B", (1,))`."""

from __future__ import annotations

import io
import pickletools
from dataclasses import dataclass, field
from typing import IO, Any

from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

MAX_PICKLE_INSTRUCTIONS = 2_000_000

_LITERALS = frozenset(
    opcode.name
    for opcode in pickletools.opcodes
    if opcode.arg and any(word in opcode.name for word in ("INT", "LONG", "FLOAT", "STRING", "UNICODE", "BYTE"))
) - {"LONG_BINGET", "LONG_BINPUT"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_COUNTED = {"BINBYTES": 4, "BINBYTES8": 8, "BYTEARRAY8": 8, "BINUNICODE": 4, "BINUNICODE8": 8, "BINSTRING": 4}
"""The values that may be long, each with the size of the number that gives its length."""
_ALWAYS_KEPT = 255
_LONGEST_NAME = 1000


@dataclass(eq=False, slots=True, repr=False)
class Thing:
    """A class or function that the pickle names, or the result of calling one."""

    kind: str
    arguments: tuple[Any, ...] = ()
    state: Any = None
    items: dict[str, Any] = field(default_factory=dict)
    """What was put into it, if it is a kind of dict."""

    @property
    def name(self) -> str:
        return self.kind.rpartition(".")[2]


@dataclass(frozen=True)
class Skipped:
    """Bytes or text that were left in the stream."""

    size: int


def unpickle(stream: IO[bytes]) -> Any:
    """The next pickle in the stream. A dict's keys become text, and a persistent id stands as it was written."""
    return Unpickler(stream).load()


class Unpickler:
    """Its limits hold for all the pickles that it loads together."""

    def __init__(self, stream: IO[bytes], bytes_kept: int = 2**62) -> None:
        """Once its long values add up to `bytes_kept`, the further ones are `Skipped`."""
        self.stream = stream
        self._room, self._instructions = bytes_kept, 0

    def load(self) -> Any:
        machine, stream = _Machine(), self.stream
        stack, memo = machine.stack, machine.memo
        try:
            while True:
                self._instructions += 1
                if self._instructions > MAX_PICKLE_INSTRUCTIONS:
                    at_most(self._instructions, MAX_PICKLE_INSTRUCTIONS, "instructions in its pickle")
                if (opcode := _OPCODES.get(stream.read(1))) is None:
                    raise ValueError("unknown instruction")
                name = opcode.name
                if name in _COUNTED:
                    stack.append(self._counted(name))
                    continue
                argument = opcode.arg.reader(stream) if opcode.arg else None
                if name in _LITERALS:
                    stack.append(argument)
                elif name.endswith("PUT"):
                    memo[_slot(argument)] = stack[-1]
                elif name.endswith("GET"):
                    stack.append(memo[_slot(argument)])
                elif name == "STOP":
                    return stack.pop()
                else:
                    machine.step(name, argument)
                    if name == "BUILD":
                        self.built(stack[-1])
        except Unreadable:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            if isinstance(error, ValueError) and not stream.read(1):
                raise Unfinished from None
            raise Unreadable(f"holds a damaged pickle ({type(error).__name__}: {error!s:.80})") from None

    def built(self, thing: Thing) -> None:
        """For a format that follows an object's state with data of its own."""

    def is_needed(self, beginning: bytes, size: int) -> bool:
        """Whether a long value is to be kept although there is no room left."""
        return False

    def take(self, size: int) -> bytes | Skipped:
        """The next bytes of the stream."""
        data = self.stream.read(min(size, _ALWAYS_KEPT))
        if size > _ALWAYS_KEPT:
            if not self.is_needed(data, size):
                self._room -= size
                if self._room < 0:
                    self.stream.seek(size - len(data), io.SEEK_CUR)
                    return Skipped(size)
            data += self.stream.read(size - len(data))
        if len(data) < size:
            raise Unfinished
        return data

    def _counted(self, name: str) -> bytes | str | Skipped:
        data = self.take(int.from_bytes(self.stream.read(_COUNTED[name]), "little"))
        if isinstance(data, Skipped) or "BYTE" in name:
            return data
        return data.decode("latin-1") if name == "BINSTRING" else data.decode("utf-8", "surrogatepass")


def items_of(value: Any) -> dict[str, Any]:
    """Those of a dict or an OrderedDict; none for anything else."""
    return value if isinstance(value, dict) else value.items if isinstance(value, Thing) else {}


def _slot(number: Any) -> int:
    if not 0 <= number <= MAX_PICKLE_INSTRUCTIONS:
        raise IndexError("no such place in the memo")
    return int(number)


def _key(value: Any) -> str:
    """Hashing a tuple would follow each of its references, however often they repeat."""
    if isinstance(value, str):
        return value[:_LONGEST_NAME]
    return str(value) if isinstance(value, int) and value.bit_length() < 64 else f"<{id(value)}>"


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.memo: dict[int, Any] = {}
        self._marks: list[int] = []
        self._copied = 0

    def step(self, name: str, argument: Any) -> None:
        stack = self.stack
        match name:
            case "MARK":
                self._marks.append(len(stack))
            case "MEMOIZE":
                self.memo[len(self.memo)] = stack[-1]
            case "TUPLE" | "FROZENSET":
                stack.append(tuple(self._marked()))
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self._top(_TUPLES[name])))
            case "NONE" | "NEWTRUE" | "NEWFALSE" | "EMPTY_TUPLE":
                stack.append(_CONSTANTS[name])
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                stack.append(self._made(*self._top(3 if name == "NEWOBJ_EX" else 2)[:2]))
            case "EMPTY_DICT":
                stack.append({})
            case "EMPTY_LIST" | "EMPTY_SET":
                stack.append([])
            case "LIST":
                stack.append(self._marked())
            case "DICT" | "SETITEM" | "SETITEMS":
                flat = self._top(2) if name == "SETITEM" else self._marked()
                if name == "DICT":
                    stack.append({})
                items_of(stack[-1]).update(zip(map(_key, flat[::2]), flat[1::2], strict=False))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                added = self._top(1) if name == "APPEND" else self._marked()
                if isinstance(stack[-1], list):
                    stack[-1].extend(added)
            case "BUILD":
                state = stack.pop()
                stack[-1].state = state
            case "GLOBAL":
                stack.append(Thing(argument.replace(" ", ".")[:_LONGEST_NAME]))
            case "STACK_GLOBAL":
                stack.append(Thing(".".join(map(_key, self._top(2)))))
            case "INST":
                stack.append(Thing(argument.replace(" ", ".")[:_LONGEST_NAME], tuple(self._marked())))
            case "OBJ":
                maker, *arguments = self._marked()
                stack.append(self._made(maker, tuple(arguments)))
            case "POP":
                stack.pop()
            case "POP_MARK":
                self._marked()
            case "DUP":
                stack.append(stack[-1])
            case "PERSID" | "EXT1" | "EXT2" | "EXT4" | "NEXT_BUFFER":
                stack.append(Thing(""))

    def _top(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _marked(self) -> list[Any]:
        start = self._marks.pop()
        taken = self.stack[start:]
        del self.stack[start:]
        return taken

    def _made(self, maker: Any, arguments: Any) -> Thing:
        if not isinstance(arguments, tuple):
            raise TypeError("the arguments of a call are not a tuple")
        if isinstance(maker, Thing) and maker.name == "_reconstructor" and arguments:
            maker = arguments[0]
        if isinstance(maker, tuple):  # PyTorch's first format gives a class as ("module", class, file, source).
            maker = maker[1]
        made = Thing(maker.kind, arguments)
        if made.name == "OrderedDict" and arguments:  # Python 2 gives the items as an argument.
            self._copied += len(arguments[0])
            at_most(self._copied, MAX_PICKLE_INSTRUCTIONS, "repeated references")
            made.items = {_key(key): value for key, value in arguments[0]}
        return made
