"""`driftnet objects`."""

from driftnet.errors import InputError
from driftnet.objects import leeway_classes

# The wind (m/s) in which the list compares the classes.
WIND = 10.0


def list_objects(word: str) -> None:
    classes = leeway_classes(word)
    if not classes:
        raise InputError(f"No leeway class has {word!r} in its code, names or description. Try raft, person or boat.")
    width = max(len(each.code) for each in classes)
    print(f"{'Code':{width}}  Leeway  Object [plain names]")
    for each in classes:
        percent = each.downwind.slope + each.downwind.offset / WIND
        names = f" [{', '.join(each.names)}]" if each.names else ""
        print(f"{each.code:{width}}  {percent:5.1f}%  {each.description}{names}")
    print(f"\nLeeway is the speed downwind, as a share of a wind of {WIND:g} m/s. Give a code or a name to --object.")
