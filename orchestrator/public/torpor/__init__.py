"""Torpor's Python API. Start with `Torpor`. A name is public only if it is exported here."""

from orchestrator.actions.alerts import RaisedAlert
from orchestrator.actions.chat import Answer, Chat, Command, Notice
from orchestrator.actions.connections import PhoneConnection
from orchestrator.actions.creature import Creature
from orchestrator.actions.daemon import InstalledService, StartedDaemon
from orchestrator.actions.forge import ForgeState, OpenPullRequest
from orchestrator.actions.home import Torpor
from orchestrator.actions.mcp import McpServer, McpTool
from orchestrator.actions.repository import UpstreamState
from orchestrator.actions.review import Review
from orchestrator.actions.secrets import SecretUse
from orchestrator.actions.skills import SkillSummary
from orchestrator.actions.triggers import NewTrigger
from orchestrator.actions.workspace import FileEntry, WorkspaceFile
from orchestrator.archive.consent import ConsentItem
from orchestrator.archive.export import Exported
from orchestrator.archive.staging import ImportReport
from orchestrator.clock import Clock
from orchestrator.creator.edits import Edit
from orchestrator.creator.effect import Effect, Movement
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.lineage import Generation
from orchestrator.creator.metrics import WakeRow
from orchestrator.creator.own_task import OwnTask
from orchestrator.creator.patch import Patch
from orchestrator.creator.probation import Rollback
from orchestrator.creator.proposals import Proposal, ProposalState, Reading, Trial
from orchestrator.creator.tasks import Task
from orchestrator.decisions.decision import Choice, Decision, DecisionResult, Detail, StaleDecision
from orchestrator.doctor.findings import Finding
from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.dreaming.night import Night
from orchestrator.dreaming.reflection import Reflection
from orchestrator.erasing.erase import Erasure
from orchestrator.errors import NotFound, TorporError
from orchestrator.exam.catalogue import CourseListing
from orchestrator.exam.course import Course, CourseEpisode, CourseTool
from orchestrator.exam.records import DamagedExam, EpisodeResult, ExamCourse, ExamPlan
from orchestrator.exam.report import CourseReport, CurvePoint, ExamComparison, ExamReport, Gain
from orchestrator.exam.statistics import Estimate
from orchestrator.home.app_files import AppStatus
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import Busy
from orchestrator.home.versions import TooNew
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import MessagePosted
from orchestrator.journal.thread import Attachment, Message, Question
from orchestrator.life.indexing import Indexed
from orchestrator.mcp_client.changes import McpChanges
from orchestrator.mcp_client.servers import McpSandbox
from orchestrator.memory.candidates import Standing
from orchestrator.memory.entries import Hold, Memory, Observation, Purpose, Rule, Skill, Tier
from orchestrator.memory.night_report import NightReport
from orchestrator.memory.operator_edits import EditResult
from orchestrator.memory.page_file import Page
from orchestrator.memory.pool import Shared
from orchestrator.memory.recall import Hit
from orchestrator.memory.render import Fullness
from orchestrator.memory.skill_source import FoundSkills, SkillFolder
from orchestrator.model.budget import BudgetReached
from orchestrator.model.endpoint import Endpoint
from orchestrator.repair.run import Repair
from orchestrator.repository.changes import BranchWork, ChangedFile, CommitSummary, Difference, Work
from orchestrator.repository.pulling import Pulled, PulledBranch
from orchestrator.sandbox.command_runner import CommandResult
from orchestrator.sandbox.protocol import Process, SandboxUnavailable
from orchestrator.sandbox.transfer import Copied
from orchestrator.settings.edit import Setting
from orchestrator.settings.schema import Settings
from orchestrator.tools.permissions import ToolPermission
from orchestrator.views.activity import Activity
from orchestrator.views.attention import AttentionItem
from orchestrator.views.digest import Digest
from orchestrator.views.memory_history import EntryHistory, Logged
from orchestrator.views.memory_lists import PurposeVersion
from orchestrator.views.memory_quality import Share
from orchestrator.views.pages import HeldPageChange, PageSummary
from orchestrator.views.spending import Spending
from orchestrator.views.status import Status
from orchestrator.views.summary import CreatureSummary
from orchestrator.views.timeline import Episode
from orchestrator.views.trends import Figures
from orchestrator.views.triggers import TriggerRow

__all__ = [
    "Activity",
    "Answer",
    "AppStatus",
    "Attachment",
    "AttentionItem",
    "BranchWork",
    "BudgetReached",
    "Busy",
    "ChangedFile",
    "Chat",
    "Choice",
    "Clock",
    "Command",
    "CommandResult",
    "CommitSummary",
    "ConsentItem",
    "Copied",
    "Course",
    "CourseEpisode",
    "CourseListing",
    "CourseReport",
    "CourseTool",
    "Creature",
    "CreatureSummary",
    "CurvePoint",
    "Damaged",
    "DamagedExam",
    "Decision",
    "DecisionResult",
    "Detail",
    "Difference",
    "Digest",
    "DreamRecord",
    "Edit",
    "EditResult",
    "Effect",
    "Endpoint",
    "EntryHistory",
    "Episode",
    "EpisodeResult",
    "Erasure",
    "Estimate",
    "Evaluation",
    "Event",
    "ExamComparison",
    "ExamCourse",
    "ExamPlan",
    "ExamReport",
    "Exported",
    "Figures",
    "FileEntry",
    "Finding",
    "ForgeState",
    "FoundSkills",
    "Fullness",
    "Gain",
    "Generation",
    "HeldPageChange",
    "Hit",
    "Hold",
    "ImportReport",
    "Indexed",
    "InstalledService",
    "Kind",
    "Logged",
    "McpChanges",
    "McpSandbox",
    "McpServer",
    "McpTool",
    "Memory",
    "Message",
    "MessagePosted",
    "Movement",
    "NewTrigger",
    "Night",
    "NightReport",
    "NotFound",
    "Notice",
    "Observation",
    "OpenPullRequest",
    "OwnTask",
    "Page",
    "PageSummary",
    "Patch",
    "Phase",
    "PhoneConnection",
    "Process",
    "Proposal",
    "ProposalState",
    "Pulled",
    "PulledBranch",
    "Purpose",
    "PurposeVersion",
    "Question",
    "RaisedAlert",
    "Reading",
    "Reflection",
    "Repair",
    "Review",
    "Rollback",
    "Rule",
    "SandboxUnavailable",
    "SecretUse",
    "Setting",
    "Settings",
    "Share",
    "Shared",
    "Skill",
    "SkillFolder",
    "SkillSummary",
    "Spending",
    "StaleDecision",
    "Standing",
    "StartedDaemon",
    "Status",
    "Task",
    "Tier",
    "TooNew",
    "ToolPermission",
    "Torpor",
    "TorporError",
    "Trial",
    "TriggerRow",
    "UpstreamState",
    "WakeRow",
    "Work",
    "WorkspaceFile",
]
