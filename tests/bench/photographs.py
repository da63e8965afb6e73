"""Cuts data sets from the photographs in Debian's mate-backgrounds."""

import io
import random
from pathlib import Path

from PIL import Image

SOURCE = Path("/usr/share/backgrounds/mate/nature")
FRAMES = [(500, 375), (500, 333), (375, 500), (500, 375), (640, 480), (333, 500), (500, 400), (400, 300)]
MEAN_BYTES = 113_000


def encode(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality, subsampling=0 if quality > 92 else 2)
    return file.getvalue()


def originals():
    return [Image.open(file).convert("RGB") for file in sorted(SOURCE.glob("*.jpg"))]


def cut(folder, count):
    """With ImageNet's mean image and file size."""
    chance = random.Random(1)
    sources = originals()
    written = 0
    for index in range(count):
        source, (width, height) = chance.choice(sources), chance.choice(FRAMES)
        zoom = chance.uniform(0.5, 1) * min(source.width / width, source.height / height)
        left, top = chance.uniform(0, source.width - width * zoom), chance.uniform(0, source.height - height * zoom)
        image = source.resize((width, height), Image.LANCZOS, box=(left, top, left + width * zoom, top + height * zoom))
        data = encode(image, chance.randint(98, 100) if written < MEAN_BYTES * index else chance.randint(88, 96))
        file = folder / f"class{index % 10}" / f"{index}.jpeg"
        file.parent.mkdir(parents=True, exist_ok=True)
        written += file.write_bytes(data)
    return folder


def scale(folder, count, frame, kind):
    images = [original.resize(frame, Image.LANCZOS) for original in originals()]
    (folder / "class").mkdir(parents=True)
    for index in range(count):
        images[index % len(images)].save(folder / "class" / f"{index}.{kind}", quality=92)
    return folder
