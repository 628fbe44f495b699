# mypy: disable-error-code="import-not-found"
"""The peer of a step: mini-swe-agent on Docker, with its own settings and no trajectory file.

It runs in mini-swe-agent's environment. Usage: mini_loop.py IMAGE FOLDER
"""

import os
import subprocess
import sys


def main(image: str, folder: str) -> None:
    # Without these, importing LiteLLM fetches files from the internet.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ["MSWEA_GLOBAL_CONFIG_DIR"] = folder  # The user's own may name a key and a server.
    import litellm.cost_calculator  # noqa: F401  # It counts on this, which LiteLLM loads lazily.
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import get_config_from_spec
    from minisweagent.environments.docker import DockerEnvironment
    from minisweagent.models import get_model

    config = get_config_from_spec("mini.yaml")
    config["model"]["model_kwargs"]["api_base"] = os.environ["ANTHROPIC_BASE_URL"]
    model = get_model("anthropic/claude-sonnet-4-6", config["model"])
    options = ["--rm", "--network", "none", "--volume", f"{folder}:/work:ro"]
    sandbox = DockerEnvironment(image=image, cwd="/work", run_args=options, **config["environment"])
    try:
        DefaultAgent(model, sandbox, **config["agent"] | {"cost_limit": 0}).run("Read the files.")
    finally:
        # Its own clean-up goes on in the background, into the next contestant's time.
        subprocess.run(["docker", "rm", "--force", sandbox.container_id], check=True)
        sandbox.container_id = None


if __name__ == "__main__":
    main(*sys.argv[1:])
