"""The means and deviations in Tables 2 to 5 of Yoshimura and Kashima, which lack votes."""

Figures = dict[str, tuple[tuple[float, float] | None, ...]]

TABLE_2: Figures = {  # accuracy, AUC, precision, recall
    "gold": ((0.907, 0.0056), (0.994, 0.0005), (0.911, 0.0053), (0.911, 0.0046)),
    "vote": (None,) * 4,
    "crowd-layer-mw": ((0.824, 0.0266), (0.979, 0.0262), (0.832, 0.0419), (0.833, 0.0295)),
    "crowd-layer-vb": ((0.824, 0.0153), (0.983, 0.0105), (0.834, 0.0230), (0.832, 0.0157)),
    "crowd-layer-vw": ((0.816, 0.0096), (0.983, 0.0012), (0.828, 0.0079), (0.825, 0.0091)),
    "crowd-layer-vw+b": ((0.824, 0.0089), (0.984, 0.0010), (0.834, 0.0069), (0.832, 0.0083)),
    "select-simple": ((0.796, 0.0091), (0.978, 0.0012), (0.811, 0.0080), (0.804, 0.0091)),
    "select-class": ((0.796, 0.0092), (0.979, 0.0012), (0.813, 0.0074), (0.804, 0.0094)),
    "select-feature": ((0.839, 0.0114), (0.985, 0.0014), (0.849, 0.0096), (0.848, 0.0110)),
}
TABLE_3: Figures = {  # MAE, RMSE, R²
    "gold": ((1.061, 0.050), (1.346, 0.066), (0.447, 0.055)),
    "vote": (None,) * 3,
    "crowd-layer-s": ((1.188, 0.077), (1.465, 0.079), (0.344, 0.073)),
    # As printed. Its R² implies an RMSE of about 1.41.
    "crowd-layer-b": ((1.120, 0.039), (1.465, 0.047), (0.393, 0.041)),
    "crowd-layer-s+b": ((1.140, 0.049), (1.419, 0.049), (0.386, 0.043)),
    "select-simple": ((1.162, 0.093), (1.442, 0.095), (0.364, 0.088)),
    "select-target": ((1.204, 0.050), (1.494, 0.055), (0.318, 0.053)),
    "select-feature": ((1.173, 0.063), (1.460, 0.068), (0.349, 0.061)),
}
TABLE_4: Figures = {  # precision, recall, F1
    "gold": ((0.6504, 0.0224), (0.6633, 0.0108), (0.6566, 0.0135)),
    "vote": (None,) * 3,
    "crowd-layer-mw": ((0.5495, 0.0214), (0.4779, 0.0161), (0.5111, 0.0161)),
    "crowd-layer-vb": ((0.6133, 0.0185), (0.3371, 0.0207), (0.4347, 0.0184)),
    "crowd-layer-vw": ((0.6242, 0.0213), (0.3681, 0.0175), (0.4628, 0.0170)),
    "crowd-layer-vw+b": ((0.6131, 0.0208), (0.3632, 0.0163), (0.4559, 0.0150)),
    "select-simple": ((0.6403, 0.0153), (0.3359, 0.0188), (0.4403, 0.0178)),
    "select-class": ((0.6384, 0.0141), (0.3533, 0.0184), (0.4546, 0.0171)),
    "select-feature": ((0.6349, 0.0171), (0.3160, 0.0207), (0.4217, 0.0203)),
}
# Our copy of the paper has lost the class-wise column.
TABLE_5: dict[str, Figures] = {
    "labelme": {
        "select-simple": ((0.54, 0.04),),
        "select-class": (None,),
        "select-feature": ((0.44, 0.05),),
    },
    "movie_reviews": {
        "select-simple": ((-0.68, 0.11),),
        "select-target": ((-0.15, 0.05),),
        "select-feature": ((-0.61, 0.10),),
    },
    "ner": {
        "select-simple": ((0.19, 0.18),),
        "select-class": (None,),
        "select-feature": ((-0.03, 0.15),),
    },
}
