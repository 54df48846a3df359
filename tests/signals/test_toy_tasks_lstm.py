"""The toy tasks again, for the LSTM."""

from tests.signals.test_toy_tasks import DYNAMIC, FLAGS, scores


def test_the_lstm_solves_each_task_with_its_signal(ambiguous, trained):
    checkpoint = trained(ambiguous, "lstm", " ".join(FLAGS.values()), 900)
    assert min(scores(ambiguous, checkpoint, FLAGS).values()) >= 0.95


def test_the_lstm_s_dynamic_window_solves_the_distant_task(distant, trained):
    checkpoint = trained(distant, "lstm", f"{DYNAMIC} --lr 5e-3", 900)
    assert scores(distant, checkpoint, ["window"])["window"] >= 0.95
