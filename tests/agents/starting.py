"""What each agent program needs to talk to the scripted model. Each function gives the words to start it with."""

import json

PROMPT = "Where do badgers dig?"
ALLOW = ("--allowedTools", "mcp__plugin_teamrecall_memory__*,Bash,Read,Write")


def codex(agent):
    file = agent.person.folder / ".codex/config.toml"
    provider = f'{{name="mock", base_url="{agent.model.url}/v1", wire_api="responses", env_key="MOCK_KEY"}}'
    file.write_text(f'model_provider = "mock"\nmodel_providers.mock = {provider}\n{file.read_text()}')
    agent.env["MOCK_KEY"] = "dummy"
    # Or else its first request may come before the tools.
    settings = ["-m", "mock", "-c", "mcp_servers.teamrecall.required=true"]
    return ["exec", "--disable", "plugins", "--dangerously-bypass-hook-trust", *settings, PROMPT]


def gemini(agent):
    file = agent.person.folder / ".gemini/settings.json"
    ours = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    file.write_text(json.dumps(json.loads(file.read_text()) | ours))
    agent.env |= {"GOOGLE_GEMINI_BASE_URL": agent.model.url, "GEMINI_API_KEY": "dummy"}
    agent.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return ["-m", "gemini-2.5-pro", "--allowed-tools", "run_shell_command", "-p", PROMPT]


def copilot(agent):
    agent.env |= {"COPILOT_PROVIDER_BASE_URL": f"{agent.model.url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
    agent.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "mock"}
    return ["--allow-tool", "teamrecall", "--allow-tool", "shell", "-p", PROMPT]
