"""The built-in planner: questions answered from English and the profile alone, with no model."""

from dbstar.builtin.planner import plan_question
from dbstar.builtin.refusal import Refusal
from dbstar.builtin.suggest import TopicQuestions, suggest_questions, topic_questions

__all__ = ["Refusal", "TopicQuestions", "plan_question", "suggest_questions", "topic_questions"]
