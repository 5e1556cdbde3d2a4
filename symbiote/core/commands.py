"""The chat commands and what each does, for /help and the services' menus. Discord's takes 100 characters."""

COMMANDS = {
    "new": "Start afresh. What was said stays on record.",
    "stop": "End the running turn, its processes and its sub-agents.",
    "help": "List the commands.",
    "status": "Show what is running and what is wrong.",
    "model": "Show the models, or switch this chat to one.",
    "usage": "Show tokens and money spent.",
    "compact": "Summarise the conversation now.",
    "approve": "Approve a waiting call. Add chat, task or always to allow similar ones.",
    "deny": "Refuse a waiting call.",
    "permits": "List standing approvals, or undo one.",
    "undo": "Take back the last turn that changed files here.",
    "memory": "Show the facts that I know, or correct or remove one.",
    "forget": "Erase what contains these words, or else your last message.",
}
