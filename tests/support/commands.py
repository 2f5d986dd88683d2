from click.testing import CliRunner


def command(person, module, *args, typed=None):
    """What a command prints when this person runs it."""
    server = {"COUNTERSIGN_URL": person.http_url, "COUNTERSIGN_TOKEN": person.token}
    return (
        CliRunner(env=server, catch_exceptions=False).invoke(module.command, list(args), input=typed).output
    )
