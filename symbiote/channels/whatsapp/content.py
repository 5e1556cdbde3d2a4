"""Reads the text and the file out of WhatsApp's many kinds of message."""

import mimetypes

from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, Message, MessageAssociation

from symbiote.channels.whatsapp.wire import Media

MEDIA = ("image", "audio", "video", "ptv", "document", "sticker")
WRAPPERS = ("FutureProofMessage", "DeviceSentMessage")
VIEW_ONCE = ("viewOnceMessage", "viewOnceMessageV2", "viewOnceMessageV2Extension")
COPIES = (
    MessageAssociation.HD_IMAGE_DUAL_UPLOAD,
    MessageAssociation.HD_VIDEO_DUAL_UPLOAD,
    MessageAssociation.HEVC_VIDEO_DUAL_UPLOAD,
    MessageAssociation.MOTION_PHOTO,
)
PAIRED_COPIES = (
    ContextInfo.HD_IMAGE_CHILD,
    ContextInfo.HD_VIDEO_CHILD,
    ContextInfo.HEVC_VIDEO_CHILD,
    ContextInfo.MOTION_PHOTO_CHILD,
)


def layers(message: Message) -> list[Message]:
    """Disappearing, view-once and captioned forms each hold the real message inside."""
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name in WRAPPERS:
            return [message, *layers(value.message)]
    return [message]


def unwrap(message: Message) -> Message:
    return layers(message)[-1]


def is_copy(message: Message) -> bool:
    """An HD or moving version follows a photo or video as a second message. The first one has the caption."""
    return context(unwrap(message)).pairedMediaType in PAIRED_COPIES or any(
        layer.messageContextInfo.messageAssociation.associationType in COPIES for layer in layers(message)
    )


def is_view_once(message: Message) -> bool:
    return any(
        field.name in VIEW_ONCE or getattr(part, "viewOnce", False)
        for layer in layers(message)
        for field, part in layer.ListFields()
    )


def context(message: Message) -> ContextInfo:
    return next((part.contextInfo for _, part in message.ListFields() if hasattr(part, "contextInfo")), ContextInfo())


def text(message: Message) -> str:
    for field, part in message.ListFields():
        match field.name:
            case "conversation" if part:
                return str(part)
            case "extendedTextMessage":
                return str(part.text)
            case "imageMessage" | "videoMessage" | "documentMessage":
                return str(part.caption)
            case "reactionMessage" if part.text:
                return f"[reacted {part.text} to message {part.key.ID}]"
            case "locationMessage" | "liveLocationMessage":
                place = getattr(part, "name", "")
                return f"[location: {part.degreesLatitude:.5f}, {part.degreesLongitude:.5f}] {place}".strip()
            case "contactMessage":
                return f"[contact: {part.displayName}]\n{part.vcard}"
            case name if name.startswith("pollCreationMessage") and hasattr(part, "options"):
                return f"[poll: {part.name}] " + "; ".join(option.optionName for option in part.options)
    return ""


def quoted(message: Message) -> str:
    original = unwrap(context(message).quotedMessage)
    return text(original) or (f"[{file.name}]" if (file := media(original)) else "")


def media(message: Message) -> Media | None:
    kind = next((kind for kind in MEDIA if message.HasField(f"{kind}Message")), None)
    if not kind:
        return None
    part = getattr(message, f"{kind}Message")
    kind = "video" if kind == "ptv" else kind  # a round video note
    pointer = Message(**{f"{kind}Message": part})
    getattr(pointer, f"{kind}Message").ClearField("contextInfo")
    mime = part.mimetype.partition(";")[0].strip() or "application/octet-stream"
    return Media(
        name=getattr(part, "fileName", "") or kind + (mimetypes.guess_extension(mime) or ""),
        mime=mime,
        size=part.fileLength,
        voice=getattr(part, "PTT", False),
        pointer=pointer.SerializeToString(),
    )
