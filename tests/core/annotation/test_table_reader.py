from handshape.annotation.tables import read_table


def test_markdown_fences_are_not_rows(tmp_path):
    (path := tmp_path / "inventory.csv").write_text("```csv\nname,shapes\nfist,S\n```\n")
    _, rows = read_table(path, lambda cells: {"name": 0} if cells == ["name", "shapes"] else {}, "a header", 1)
    assert [row.cells for row in rows] == [["fist", "S"]]
