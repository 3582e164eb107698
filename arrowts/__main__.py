"""`python -m arrowts`."""

from arrowts.cli import app

if __name__ == "__main__":
    app(prog_name="arrowts")
