"""Buttons and slash commands. Each stands for a typed command, so none needs state or carries authority."""

from typing import Any

import discord

from symbiote.channels.buttons import choices, is_choice
from symbiote.core.channels import Outgoing
from symbiote.core.commands import COMMANDS

ARGUMENT = {"type": 3, "name": "text", "description": "What follows the command", "required": False}
MENU = [{"type": 1, "name": name, "description": about, "options": [ARGUMENT]} for name, about in COMMANDS.items()]
LONGEST_CUSTOM_ID = 100
STYLES = {"Approve": discord.ButtonStyle.success, "Deny": discord.ButtonStyle.danger}


def buttons(question: Outgoing) -> list[dict[str, Any]]:
    offered = choices(question)
    if any(len(each.command) > LONGEST_CUSTOM_ID for each in offered):
        return []
    row = [
        {"type": 2, "label": label, "style": STYLES.get(label, discord.ButtonStyle.secondary).value, "custom_id": text}
        for label, text in offered
    ]
    return [{"type": 1, "components": row}]


def command_of(interaction: discord.Interaction) -> str:
    data: dict[str, Any] = dict(interaction.data or {})
    if interaction.type is discord.InteractionType.component and is_choice(data["custom_id"]):
        return str(data["custom_id"])
    if interaction.type is discord.InteractionType.application_command and data["name"] in COMMANDS:
        return " ".join([f"/{data['name']}", *(str(option["value"]) for option in data.get("options", []))])
    return ""
