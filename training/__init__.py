from pathlib import Path

MODEL_DIRECTORY = Path(__file__).parents[1] / "arrowts" / "classification" / "pretrained"
