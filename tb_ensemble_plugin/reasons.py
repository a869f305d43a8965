"""Why the logs were read as they were. `tb-ensemble explain` prints these."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Reason:
    name: str
    says: str


@dataclass(frozen=True, eq=False)
class Rule(Reason):
    """A reason that is a judgement: the logs do not state it, but logs like its example nearly always mean it.

    A test writes each example to disk and checks that the rule fires. An example reads from left to right:

        loss 0-9         the tag `loss` at steps 0 to 9; `0-90/10` is every tenth, and `0,4,1` a list
        loss+lr 0-9      two tags in turn, at each step
        val/:loss 9      in the folder `val`
        loss 0-9 =3..1   with values from 3 down to 1; or all `=3`, or a list. Otherwise they are noise around 1
        loss 0-9 =running   with the mean of that noise so far
        loss 0-9 ~60     a minute for each step
        |                the process opens a new file
        ||               a new process begins
        @run_2           and it logs into this folder
    """

    example: str
