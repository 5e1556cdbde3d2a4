"""What WhatsApp declares."""

from symbiote.channels.declaration import ChannelType, Linking
from symbiote.channels.whatsapp import ids
from symbiote.channels.whatsapp.service import STEPS, WhatsApp, WhatsAppSettings

WARNING = "This WhatsApp client is unofficial: WhatsApp may ban the number that you link."

CHANNEL = ChannelType(
    title="WhatsApp",
    settings=WhatsAppSettings,
    build=WhatsApp,
    extra_modules=("neonize", "segno"),
    steps=(
        WARNING,
        "Choose Connect. A QR code then appears in Settings, to scan with your phone.",
    ),
    account_ids=ids.forms,
    linking=Linking(
        steps=STEPS,
        code_steps=f"{STEPS} > Link with phone number instead",
        warning=WARNING,
    ),
)
