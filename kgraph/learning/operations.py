"""The graph's methods for lessons."""

from kgraph.learning import answering, review, transcripts
from kgraph.operation import Operations, operation


class Learning(Operations):
    lessons = operation(review.lessons)
    accept_lesson = operation(review.accept_lesson, writes=True)
    reject_lesson = operation(review.reject_lesson, writes=True)
    reflect = operation(review.reflect, writes=True)
    _hook = operation(answering.answer, writes=True)
    _learn_from_transcripts = operation(transcripts.learn, writes=True)
