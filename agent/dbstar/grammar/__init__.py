"""The built-in planner: questions answered from English and the profile alone, with no model."""

from dbstar.grammar.planner import plan_question, read_question
from dbstar.grammar.refusal import Refusal
from dbstar.grammar.suggest import TopicQuestions, suggest_questions, topic_questions

__all__ = [
    "Refusal",
    "TopicQuestions",
    "plan_question",
    "read_question",
    "suggest_questions",
    "topic_questions",
]
