"""Buttons and slash commands. Each stands for a typed command, so none needs state or carries authority."""

from typing import Any

import discord

COMMANDS = {
    "new": "Start a fresh conversation",
    "stop": "Stop the current turn",
    "status": "Show how the agent is doing",
    "model": "Show or choose the model",
    "usage": "Show what was spent",
    "compact": "Summarise the conversation so far",
    "approve": "Let a held call run",
    "deny": "Refuse a held call",
    "forget": "Forget something",
    "help": "List the commands",
}
ARGUMENT = {"type": 3, "name": "text", "description": "What follows the command", "required": False}
MENU = [{"type": 1, "name": name, "description": about, "options": [ARGUMENT]} for name, about in COMMANDS.items()]
LONGEST_CUSTOM_ID = 100


def buttons(approval: str) -> list[dict[str, Any]]:
    choices = [
        ("Approve", discord.ButtonStyle.success, f"/approve {approval}"),
        ("Always", discord.ButtonStyle.secondary, f"/approve {approval} always"),
        ("Deny", discord.ButtonStyle.danger, f"/deny {approval}"),
    ]
    if any(len(command) > LONGEST_CUSTOM_ID for *_, command in choices):
        return []
    row = [{"type": 2, "label": label, "style": style.value, "custom_id": text} for label, style, text in choices]
    return [{"type": 1, "components": row}]


def command_of(interaction: discord.Interaction) -> str:
    data: dict[str, Any] = dict(interaction.data or {})
    if interaction.type is discord.InteractionType.component and data["custom_id"].startswith(("/approve ", "/deny ")):
        return str(data["custom_id"])
    if interaction.type is discord.InteractionType.application_command and data["name"] in COMMANDS:
        return " ".join([f"/{data['name']}", *(str(option["value"]) for option in data.get("options", []))])
    return ""
