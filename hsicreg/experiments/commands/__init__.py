"""The subcommands. Each module has `main(argv)`."""
