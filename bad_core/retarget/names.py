"""What a bone's name suggests. Names only tip the balance: hierarchy and shape decide."""

import re
import unicodedata
from functools import lru_cache

# A word matches whole words of a name, alone or run together: "upperarm" matches "Upper_Arm.L".
_WORDS = {
    "upper_arm": "upperarm uparm arm shldr humerus bicep oberarm bras brazo braccio 腕 上臂 плечо",
    "forearm": "forearm lowerarm loarm lowarm elbow radius unterarm avantbras antebrazo "
    "avambraccio ひじ 肘 前臂 предплечье",
    "hand": "hand wrist palm main mano 手首 手 кисть",
    "thigh": "thigh upleg upperleg hip femur oberschenkel cuisse muslo coscia 足 大腿 бедро",
    "shin": "shin calf lowerleg loleg lowleg knee tibia unterschenkel ひざ 膝 小腿 голень",
    "foot": "foot ankle fuss pied pie piede 足首 脚 стопа",
    "toe": "toe toes toebase ball zehen つま先",
    "collar": "collar clavicle shoulder schulter 肩",
    "neck": "neck hals cou cuello 首 шея",
    "head": "head kopf tete cabeza testa 頭 头 голова",
    "root": "root master 全ての親",
    "twist": "twist roll 捩",
    "end": "end top nub tip leaf site 先",
    "extra": "ik pole target ctrl mch vis tweak share finger thumb index middle ring pinky "
    "hair skirt coat cape tail wing breast bust weapon prop",
    "left": "l left links gauche izq 左",
    "right": "r right rechts droite der 右",
}
_HINTS = {word: hint for hint, words in _WORDS.items() for word in words.split()}
_IDEOGRAPHS = sorted((word for word in _HINTS if word[0] > "\u3000"), key=len, reverse=True)
_WORD = re.compile(
    "|".join([*_IDEOGRAPHS, r"[A-Z]+(?![a-z])", r"[A-Z]?[a-z]+", r"[\u0400-\u04ff]+"])
)


@lru_cache(maxsize=4096)
def hints(name: str) -> frozenset[str]:
    """The keys of `_WORDS` that the name suggests."""
    plain = unicodedata.normalize("NFKC", name.rpartition(":")[2])
    words = [word.lower() for word in _WORD.findall(plain)]
    found = set()
    while words:
        word = words.pop(0)
        if words and word + words[0] in _HINTS:
            word += words.pop(0)
        if word in _HINTS:
            found.add(_HINTS[word])
    return frozenset(found)
