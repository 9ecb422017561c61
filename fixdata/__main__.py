import gc


def main() -> None:
    # Modules are not garbage. Searching them, on import and at exit, is a tenth of a short run.
    gc.disable()
    from fixdata import cli

    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    try:
        cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
