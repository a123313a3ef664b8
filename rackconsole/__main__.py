from rackconsole.cli import main

main(prog_name="rackconsole")
