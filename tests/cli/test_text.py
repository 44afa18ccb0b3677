import json


def test_prose_becomes_a_sentence_a_line(run_asr, tmp_path):
    path = tmp_path / "prose.txt"
    path.write_bytes("\ufeffPart 2\r\n\r\nIt cost\r\n$5. Fine!".encode())
    assert run_asr("text", "normalize", path)[1] == "part two\nit cost five dollars\nfine\n"
    run_asr("text", "normalize", path, "--lines", "--upper", "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "PART TWO\nIT COST\nFIVE DOLLARS\nFINE\n"
    first = json.loads(run_asr("text", "tokens", path)[1].splitlines()[0])
    assert first[1] == {"word": "two", "original": "2", "start": 5, "end": 6}


def test_reading_style_and_phrases(run_asr, tmp_path):
    path = tmp_path / "text.txt"
    path.write_text("one eighth of it\n" * 30)
    lines = run_asr("text", "reading-style", path)[1].splitlines()
    assert set(lines) == {"one eighth of it", "an eighth of it"}
    assert run_asr("text", "phrases", path)[1] == "one eighth of_it\n" * 30
