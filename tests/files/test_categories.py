from counterpoise import read_table


def test_full_width_letters_are_the_same_category(tmp_path):
    path = tmp_path / "plans.csv"
    path.write_text("plan,n\nbasic,1\nbasic,2\n\uff42asic,3\nteam,4\n", encoding="utf-8")
    assert read_table(path)["plan"].tolist() == ["basic", "basic", "basic", "team"]
