"""Turns the product's errors into a message and an exit code."""

from typing import Any

import typer
from typer.core import TyperGroup

from calibration.commands import output
from calibration.errors import InputError, LedgerError


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            output.remark("error", error.faults)
            raise typer.Exit(output.REFUSED) from None
        except UnicodeEncodeError:
            output.remark("error", ["an argument is not valid text; set the terminal to UTF-8"])
            raise typer.Exit(output.REFUSED) from None
        except OSError as error:
            if error.filename is None:
                raise
            output.remark("error", [f"{error.filename}: {error.strerror}; check the path"])
            raise typer.Exit(output.REFUSED) from None
        except LedgerError as error:
            output.remark("error", [str(error)])
            raise typer.Exit(output.NEEDS_ATTENTION) from None
