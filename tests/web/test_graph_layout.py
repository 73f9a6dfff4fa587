"""The drawing of the inheritance graph stays readable, whatever the fleet."""

from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from galerne.web.fleet.graph_layout import MOST_SHAPES, Node, around, draw, shortened

MODELS = [
    Node("base", is_model=True),
    Node("amon", ("base",), is_model=True),
    Node("site", ("base",), is_model=True),
    Node("essl", ("amon",), is_model=True),
    Node("ddt", ("site", "essl"), is_model=True),
    Node("ddt-2.9", ("ddt", "essl", "site"), is_model=True, succeeds="ddt"),
]


def sites(count):
    return [Node(f"town-{number}", ("site",)) for number in range(count)]


def links(drawing):
    shapes = drawing.shapes
    return {(edge.parent, shapes[edge.child].node.name) for edge in drawing.edges if shapes[edge.child].node}


def overlap(a, b):
    return a.x < b.x + b.width and b.x < a.x + a.width and a.y < b.y + b.height and b.y < a.y + a.height


def test_a_hundred_sites_share_one_box_that_fits_a_screen():
    drawing = draw([*MODELS, *sites(100)])
    [box] = [shape for shape in drawing.shapes if shape.chips]
    assert (len(box.chips), box.left_out, box.parents) == (100, 0, ("site",))
    assert drawing.width <= 1100 and drawing.height <= 900


def test_both_parents_of_a_diamond_are_drawn_and_implied_ones_are_not():
    drawing = draw(MODELS)
    assert {link for link in links(drawing) if "ddt" in link[1]} == {
        ("essl", "ddt"),
        ("site", "ddt"),
        ("ddt", "ddt-2.9"),
    }
    assert [edge.parent for edge in drawing.edges if edge.succession] == ["ddt"]


def test_thousands_of_sites_are_counted_rather_than_drawn():
    drawing = draw([*MODELS, *sites(5000)])
    assert drawing.drawn + sum(shape.left_out for shape in drawing.shapes) == 5006
    assert drawing.height < 1100


def test_thousands_of_branches_keep_the_drawing_bounded():
    rooms = [Node(f"room-{n}-{r}", (f"town-{n}",)) for n in range(2000) for r in range(4)]
    drawing = draw([*MODELS, *sites(2000), *rooms])
    assert drawing.drawn <= MOST_SHAPES
    assert [shape.parents for shape in drawing.shapes if shape.left_out] == [("site",)]


def test_a_focus_keeps_ancestors_and_descendants_only():
    assert {node.name for node in around([*MODELS, *sites(3)], "essl")} == {"base", "amon", "essl", "ddt", "ddt-2.9"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.integers(0, 8), max_size=3, unique=True), max_size=40))
def test_every_node_is_drawn_once_right_of_its_parents_and_nothing_overlaps(parents):
    nodes = [Node(f"n{i}", tuple(f"n{p}" for p in listed if p < i)) for i, listed in enumerate(parents)]
    drawing = draw(nodes)
    cells = [cell for shape in drawing.shapes for cell in shape.chips or [shape]]
    placed = {cell.node.name: cell for cell in cells}
    assert len(cells) == len(placed) == len(nodes)
    assert all(placed[parent].x < placed[node.name].x for node in nodes for parent in node.parents)
    assert not any(overlap(a, b) for shapes in (cells, drawing.shapes) for a, b in combinations(shapes, 2))
    assert all(cell.x + cell.width <= drawing.width and cell.y + cell.height <= drawing.height for cell in cells)


def test_a_long_name_keeps_both_ends_and_capitals_take_more_room():
    assert shortened("clermont-ferrand", 17) == "clermont-ferrand"
    assert shortened("saint-germain-en-laye-12", 17) == "saint-ger…ye-12"
    assert len(shortened("CLERMONT-FERRAND", 17)) < 14
