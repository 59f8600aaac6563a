"""What folders' names say: the splits, and the classes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from hesm.data import Place, Split, Tree, listing, split_named
from hesm_sources.contents import paths_in
from hesm_sources.reading import Reading
from hesm_sources.vocabulary import (
    ASIDES,
    MOST,
    NUMBERED,
    UNLABELLED,
    differ_only_by_split,
    is_filler,
    is_split,
    split_off,
)


def _children(places: Iterable[Place]) -> dict[Place, set[str]]:
    children = defaultdict(set)
    for place in places:
        for depth, name in enumerate(place):
            children[place[:depth]].add(name)
    return children


def _without_asides(places: list[Place]) -> list[Place]:
    asides = {
        (*parent, name)
        for parent, names in _children(places).items()
        if all(x.lower() in ASIDES or is_filler(x) or is_split(x) for x in names)
        for name in names
        if name.lower() in ASIDES and not ASIDES.issuperset(map(str.lower, names))
    }
    return [x for x in places if asides.isdisjoint(x[: depth + 1] for depth in range(len(x)))]


class Folders:
    """`literal` takes every folder below the splits for a class, whatever its name."""

    def __init__(self, tree: Tree, literal: bool = False) -> None:
        places = sorted(each for each in tree if tree[each])
        self._tree = {x: tree[x] for x in (places if literal else _without_asides(places))}
        self._literal = literal
        self._splits: dict[Place, Split] = {}
        self.doubt = ""  # why the outer folders may not be the classes
        # For each folder of images, the part of its path that is not yet explained.
        self._rest = self._without_wrappers()
        self._drop_shared_start()
        self._take_outer_splits()
        self._take_inner_splits()
        self._drop_shared_start()
        self._drop_unlabelled()
        if not literal:
            self.doubt = self.doubt or self._heap() or self._nested_copy()

    @property
    def splits(self) -> dict[str, Split]:
        return self._by_image(
            {x: split for x, split in self._splits.items() if split != Split.TRAIN}
        )

    def outer(self) -> Reading:
        labels = self._by_image({place: rest[0] for place, rest in self._rest.items() if rest})
        return Reading(labels, "each folder is a class", "folders")

    def inner(self) -> Reading:
        labels = self._by_image({x: rest[-1] for x, rest in self._rest.items() if len(rest) > 1})
        return Reading(labels, "each innermost folder is a class", "inner-folders")

    def may_be_inner(self) -> bool:
        """Whether the outer folders have the same subfolders, or one of them wraps the rest."""
        sizes, inside, holders = self._sizes(), defaultdict(set), defaultdict(set)
        for rest in self._rest.values():
            if len(rest) > 1:
                inside[rest[0]].add(rest[-1])
                holders[rest[-1]].add(rest[0])
        if len(inside) == 1:
            ((top, names),) = inside.items()
            return len(names) > 1 and (is_filler(top) or sizes[top] >= MOST * sizes.total())
        shared = {name for name, tops in holders.items() if len(tops) > 1}
        nested = (
            place for place, rest in self._rest.items() if len(rest) > 1 and rest[-1] in shared
        )
        count = sum(len(self._tree[place]) for place in nested)
        return len(shared) > 1 and count >= sizes.total() / 2

    def possible_group(self) -> str | None:
        """A subfolder of a class, if there are enough of them to be split."""
        nested = [place for place, rest in self._rest.items() if len(rest) > 1]
        return "/".join(nested[0]) if len(nested) > len(Split) * len(self._tops()) else None

    def empty_classes(self, empty: Iterable[Place]) -> list[str]:
        """Of the `empty` folders, those that stand among the classes."""
        classes = {rest[0] for rest in self._rest.values() if rest}
        parents = {x[: x.index(rest[0])] for x, rest in self._rest.items() if rest and rest[0] in x}
        names = {place[-1] for place in empty if place[:-1] in parents} - classes
        return sorted(each for each in names if not (is_split(each) or is_filler(each)))

    def _by_image[T](self, values: Mapping[Place, T]) -> dict[str, T]:
        found: dict[str, T] = {}
        for place, value in values.items():
            found |= dict.fromkeys(paths_in({place: self._tree[place]}), value)
        return found

    def _without_wrappers(self) -> dict[Place, Place]:
        """Folders such as `images` or `part2` say nothing, unless they stand beside classes."""
        children = _children(self._tree)

        def wraps(parent: Place, name: str) -> bool:
            is_double = bool(parent) and (
                name == parent[-1] or (is_split(name) and is_split(parent[-1]))
            )
            if len(children[parent]) == 1:
                return is_double or is_filler(name)
            return not self._literal and bool(is_filler(name) or NUMBERED.search(name))

        wrappers = {x for x, names in children.items() if all(wraps(x, name) for name in names)}
        return {
            place: tuple(name for depth, name in enumerate(place) if place[:depth] not in wrappers)
            for place in self._tree
        }

    def _tops(self) -> dict[str, set[str]]:
        """The outermost folders that are left, each with its subfolders."""
        tops: dict[str, set[str]] = defaultdict(set)
        for rest in filter(None, self._rest.values()):
            tops[rest[0]].update(rest[1:2])
        return tops

    def _drop_shared_start(self) -> None:
        while len(tops := self._tops()) == 1 and all(tops.values()):
            self._rest = {place: rest[1:] for place, rest in self._rest.items()}

    def _take_outer_splits(self) -> None:
        tops = self._tops()
        named = {name: split for name in tops if (split := split_named(name)) is not None}
        plain = {name: split for name, split in named.items() if is_split(name)}
        trains = [name for name, split in named.items() if split == Split.TRAIN]
        others = [name for name in tops if name not in named]
        is_pair = len(plain) > 1 or (len(named) > 1 and differ_only_by_split(named))
        if trains and (any(tops[name] for name in trains) or is_pair):  # train/cat, or train/1.jpg
            if mixed := [name for name in others if tops[name]]:
                self.doubt = (
                    f"mixes the splits {listing(list(named))} with other folders: "
                    f"{listing(mixed)}. Leave those out with --exclude, or name them train, val "
                    "or test."
                )
            self._take(named, leaves_others=False)
        elif plain and all(name in plain or is_filler(name) for name in tops):  # images, val
            self._take(dict.fromkeys(tops, Split.TRAIN) | plain)
        elif combined := split_off(tops):  # cat_train, cat_test
            for place, rest in self._rest.items():
                if rest:
                    name, self._splits[place] = combined[rest[0]]
                    self._rest[place] = name, *rest[1:]
        elif not self._literal and len(others) > 1:  # cat, dog, val/cat
            self._take({name: split for name, split in plain.items() if tops[name] & tops.keys()})
            if tests := [x for x in plain if plain[x] == Split.TEST and not tops[x]]:
                self.doubt = (
                    f"has a folder {tests[0]!r} beside its classes. If its images are unlabelled, "
                    f"give --exclude {tests[0]!r}. If it is a class, give --labels folders."
                )

    def _take(self, splits: Mapping[str, Split], leaves_others: bool = True) -> None:
        for place, rest in self._rest.items():
            if rest and rest[0] in splits:
                self._splits[place], self._rest[place] = splits[rest[0]], rest[1:]
            elif not leaves_others:
                self._rest[place] = ()

    def _take_inner_splits(self) -> None:
        """As in `cat/train/1.jpg`."""
        if not all(Split.TRAIN in map(split_named, names) for names in self._tops().values()):
            return
        for place, rest in self._rest.items():
            if len(rest) > 1 and (split := split_named(rest[1])) is not None:
                self._splits[place], self._rest[place] = split, (rest[0], *rest[2:])

    def _sizes(self) -> Counter[str]:
        """The images under each of the outermost folders."""
        sizes = Counter[str]()
        for place, rest in self._rest.items():
            if rest:
                sizes[rest[0]] += len(self._tree[place])
        return sizes

    def _heap(self) -> str:
        sizes, tops = self._sizes(), self._tops()
        for name, size in sizes.most_common(1):
            if is_filler(name) and not tops[name] and size >= MOST * sizes.total():
                return (
                    f"has nearly all its images in {name!r}, which does not sound like a class. If "
                    f"it is one, give --labels folders. If not, give --include {name!r}."
                )
        return ""

    def _nested_copy(self) -> str:
        tops = self._tops()
        for place, rest in self._rest.items() if len(tops) > 2 else ():
            if len(rest) > 1 and rest[1] in tops and tops[rest[0]] == tops.keys() - {rest[0]}:
                folder = "/".join(place[: len(place) - 1 - place[::-1].index(rest[1])])
                return (
                    f"has its classes again inside {folder!r}. If that is a copy, give --exclude "
                    f"{folder!r}. If it is a class, give --labels folders."
                )
        return ""

    def _drop_unlabelled(self) -> None:
        trained = {
            rest[:1]
            for x, rest in self._rest.items()
            if self._splits.get(x, Split.TRAIN) == Split.TRAIN
        }
        for place, rest in self._rest.items():
            name = rest[0].lower() if rest else ""
            if name in UNLABELLED or (name == "unknown" and rest[:1] not in trained):
                self._rest[place] = ()
