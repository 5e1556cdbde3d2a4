"""Options that several commands take."""

import click

TERMINAL_SESSION = "cli"

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
standby_option = click.option(
    "--standby", is_flag=True, help="While another daemon serves the database, wait, and take over when it ends."
)
