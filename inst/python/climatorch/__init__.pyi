from .data.examples import example_data as example_data
from .data.splits import spatial_blocks as spatial_blocks
from .errors import ClimatorchError as ClimatorchError
from .errors import ClimatorchWarning as ClimatorchWarning
from .errors import DataNote as DataNote
from .errors import InputError as InputError
from .errors import ModelFileError as ModelFileError
from .errors import SetupError as SetupError
from .errors import TrainingError as TrainingError
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.result import Evaluation as Evaluation
from .features.catalogue import list_features as list_features
from .features.extraction import extract_features as extract_features
from .features.transformer import FeatureExtractor as FeatureExtractor
from .models.loading import load as load
from .models.series_classifier import SeriesClassifier as SeriesClassifier
from .nets import net_cnn as net_cnn
from .nets import net_gru as net_gru
from .nets import net_linear as net_linear
from .nets import net_lstm as net_lstm
from .nets import net_mlp as net_mlp
from .nets import net_rnn as net_rnn
from .plots import plot as plot
from .progress import show_progress as show_progress
from .setup_check import check_setup as check_setup
from .training.options import train_options as train_options

__version__: str
