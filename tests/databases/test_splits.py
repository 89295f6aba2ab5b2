"""What holds for the splits of any database."""

from collections import Counter
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from databases.splits import make_folds, train_on, two_fold_by_subject

quick = settings(max_examples=100, derandomize=True, database=None, deadline=None)
ENTRIES = st.dictionaries(st.text(max_size=4), st.sampled_from("abcdefgh"), min_size=1).map(
    lambda subjects: [SimpleNamespace(id=id, subject=subject) for id, subject in subjects.items()]
)


def ids(entries):
    return sorted(entry.id for entry in entries)


@quick
@given(ENTRIES)
def test_two_folds_test_every_image_once_and_keep_subjects_apart(entries):
    folds = make_folds(two_fold_by_subject(entries), entries)
    assert ids(entry for fold in folds for entry in fold.test) == ids(entries)
    for fold in folds:
        assert fold.test and ids(fold.train + fold.test) == ids(entries)
        assert not {entry.subject for entry in fold.train} & {entry.subject for entry in fold.test}
    largest_subject = max(Counter(entry.subject for entry in entries).values())
    assert abs(len(folds[0].train) - len(folds[0].test)) <= largest_subject


@quick
@given(ENTRIES, st.data())
def test_two_folds_do_not_depend_on_the_order_of_the_images(entries, data):
    assert two_fold_by_subject(data.draw(st.permutations(entries))) == two_fold_by_subject(entries)


@quick
@given(ENTRIES, st.sets(st.text(max_size=1)))
def test_what_is_not_listed_for_training_is_tested(entries, listed):
    (fold,) = make_folds(train_on(listed), entries)
    assert ids(fold.train) == sorted(listed & set(ids(entries)))
    assert ids(fold.test) == sorted(set(ids(entries)) - listed)
