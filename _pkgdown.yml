destination: output/site

template:
  bootstrap: 5

# Both would look the package up on CRAN.
home:
  sidebar: false
news:
  cran_dates: false

reference:
  - title: Classify series
    desc: From labelled series, or their features, to a class for each.
    contents:
      - fit_classifier
      - predict.climatorch_classifier
      - extract_features
      - autoplot.feature_calculations
      - list_features
      - stream_features
      - spatial_blocks
  - title: Predict a number
    desc: From series, or their features, to a number and an interval for each.
    contents:
      - fit_regressor
      - predict.climatorch_regressor
  - title: Forecast
    desc: From one or many series, with covariates, to a value and an interval for each lead.
    contents:
      - fit_forecaster
      - forecast.climatorch_forecaster
      - sample_paths
      - net_chronos
      - backtest
      - autoplot.climatorch_forecast
      - find_periods
      - prepare
      - read_bom
  - title: Simulate
    desc: From drivers, such as rain, to a response, such as flow, at gauged and ungauged places.
    contents:
      - fit_simulator
      - predict.climatorch_simulator
  - title: Predict from fields
    desc: From gridded NetCDF to a class, an index, stations or a map for each lead.
    contents:
      - fit_field_model
      - predict.climatorch_field_model
      - predict_field
      - autoplot.climatorch_field_model
      - autoplot.climatorch_outlook
      - regrid
      - read_field
      - as_field
      - anomalies
      - box_mean
      - enso_phase
      - autoplot.climatorch_field
  - title: Classify images
    desc: From folders or arrays, with any number of bands, to a class for each image.
    contents:
      - fit_image_classifier
      - net_resnet18
      - plot_images
  - title: Make maps
    desc: From labelled points and a raster to a georeferenced map.
    contents:
      - sample_field
      - predict_map
  - title: Networks and training
    contents:
      - nets
      - train_options
  - title: Results of any fit
    contents:
      - tidy.climatorch_fit
      - autoplot.climatorch_fit
      - refit.climatorch_fit
      - compare_models
      - input_importance
      - write_report
      - write_fit
  - title: With tidymodels and fabletools
    contents:
      - climatorch_mlp
      - as_fable.climatorch_forecast
  - title: Set-up and example data
    contents:
      - check_setup
      - has_keyword("datasets")
