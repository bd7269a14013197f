"""Print the API's description, from which the page's types are made."""

import json
from pathlib import Path

from ice.viewer._app import create_app

if __name__ == "__main__":
    print(json.dumps(create_app(Path()).openapi()))
