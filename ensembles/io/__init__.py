"""Reading and writing files: models in `model_file/`, and users' tables in `tables/`."""
