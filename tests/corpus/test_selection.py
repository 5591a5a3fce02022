

def test_file_names_in_place_of_ids_to_exclude_are_refused(corpus):
    with pytest.raises(UsageError, match="such as 'c1'"):
        corpus.select(exclude_ids=["wavs/c1.wav"])
