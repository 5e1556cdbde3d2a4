"""What becomes of a file that someone sends: a transcript, or a file in the workspace. The model sees a photo too."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from symbiote.config.extras import missing
from symbiote.core.channels import LARGEST_FILE, Attachment, Voice
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.inbound import Inbound
from symbiote.security.file_taint import FileTaint
from symbiote.security.received import save_received
from symbiote.security.workspace import Workspace
from symbiote.storage.pictures import NO_HEIC, Pictures, is_heic, suffix_of

log = logging.getLogger(__name__)

GUESTS_SPACE = 500 * 2**20
DOWNLOAD_SECONDS = 120
PICTURES = ("image/jpeg", "image/png", "image/webp", "image/gif", "image/bmp", "image/avif")


@dataclass
class Attachments:
    pictures: Pictures
    workspace: Workspace
    labels: FileTaint
    voice: Voice

    async def take(self, message: Inbound, attachments: Sequence[Attachment], photos: Sequence[bytes] = ()) -> Inbound:
        """The message with its files worked in. Raises an error that the sender may be told."""
        lines, images, spoken = [message.text], list(message.images), False
        files = [("", data, True) for data in photos]
        for attachment in attachments:
            data = await _download(attachment)
            if attachment.voice:
                lines.append(await self.voice.transcribe(data))
                spoken = True
            else:
                files.append((attachment.name, data, attachment.mime.partition(";")[0] in PICTURES or is_heic(data)))
        # Before any file is saved: one that no message names could never be forgotten.
        for _, data, is_photo in files:
            if is_heic(data) and missing("heic"):
                lines.append(f"({NO_HEIC})")
            elif is_photo:
                images.append(await self.pictures.put_image(data))
        for name, data, is_photo in files:
            if is_photo and not PurePosixPath(name).suffix:
                name = (name or "photo") + await asyncio.to_thread(suffix_of, data)
            lines.append(f"(sent the file {await self._save(message, name, data)})")
        text = "\n".join(filter(None, lines)) or "(picture)"
        return replace(message, text=text, images=tuple(images), spoken=spoken)

    async def _save(self, message: Inbound, name: str, data: bytes) -> str:
        """Always labelled untrusted: what an owner forwards, somebody else wrote."""
        folder = "inbox" if message.sender.is_owner else "inbox/guests"
        if not message.sender.is_owner:
            used = sum(each.lstat().st_size for each in (self.workspace.root / folder).glob("*"))
            if used + len(data) > GUESTS_SPACE:
                raise Invalid("I have no room for more files.")
        try:
            return await save_received(self.workspace, self.labels, folder, name, data)
        except SymbioteError as error:
            log.warning("An attachment was not saved: %s", error)
            raise Invalid("I could not save that file.") from None


async def _download(attachment: Attachment) -> bytes:
    too_large = Invalid(f"That file is too large. I take up to {LARGEST_FILE // 2**20} MB.")
    if attachment.size > LARGEST_FILE:
        raise too_large
    try:
        async with asyncio.timeout(DOWNLOAD_SECONDS):
            data = await attachment.download()
    except Exception as error:
        log.warning("An attachment was not downloaded: %r", error)
        raise Invalid("I could not download that file. Please send it again.") from None
    if len(data) > LARGEST_FILE:
        raise too_large
    return data
